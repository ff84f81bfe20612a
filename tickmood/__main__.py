from tickmood.cli.main import main

main()

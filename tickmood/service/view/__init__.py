"""What the API and the dashboard read, made cheap enough to ask for every second."""

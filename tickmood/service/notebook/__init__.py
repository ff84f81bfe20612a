"""What `import tickmood` offers: the commands as functions, with pandas frames for tables."""

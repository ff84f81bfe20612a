"""Training of the text model. Nothing that only scores imports this package."""

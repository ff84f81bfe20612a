"""Services from which bars are downloaded."""

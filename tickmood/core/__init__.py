"""Events, time, schemas, settings and errors: the words that every other part shares."""

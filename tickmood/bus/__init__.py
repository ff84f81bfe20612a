"""The durable log between sources and workers: SQLite on one machine, Kafka on many."""

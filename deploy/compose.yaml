# tickmood on one host, with Kafka in KRaft mode and PostgreSQL. See docs/deploy.md.
name: tickmood

x-environment: &environment
  TICKMOOD_BUS__URL: kafka://kafka:9092
  TICKMOOD_BUS__PARTITIONS: "8"
  TICKMOOD_STORE__TABLES: /var/lib/tickmood-tables
  TICKMOOD_STORE__CATALOG: postgresql+psycopg://tickmood:${POSTGRES_PASSWORD:?put it in deploy/.env}@postgres/tickmood

x-worker: &worker
  image: tickmood:cpu
  pull_policy: never
  environment: *environment
  volumes:
    - tables:/var/lib/tickmood-tables
    - ./tickmood.toml:/var/lib/tickmood/tickmood.toml:ro
  depends_on:
    kafka: { condition: service_healthy }
    postgres: { condition: service_healthy }
  healthcheck:
    test: [CMD-SHELL, "find /var/lib/tickmood/heartbeat -mmin -1 | grep -q ."]
    start_period: 60s
  restart: unless-stopped
  stop_grace_period: 20s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  kafka:
    image: apache/kafka:3.9.1
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes:
      - kafka:/var/lib/kafka/data
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:9092", --list]
      interval: 15s
      timeout: 15s
      retries: 8
    restart: unless-stopped

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: tickmood
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put it in deploy/.env}
    volumes:
      - catalog:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, postgres, --username, tickmood]
      interval: 5s
      retries: 12
    restart: unless-stopped

  ingest:
    <<: *worker
    command: [run, ingest]
    build: # the image of all five
      context: ..
      dockerfile: deploy/Dockerfile
    # Only the sources' container is given their keys.
    env_file:
      - { path: sources.env, required: false }

  score:
    <<: *worker
    command: [run, score]
    deploy:
      replicas: 2

  record:
    <<: *worker
    command: [run, record]

  predict:
    <<: *worker
    command: [run, predict]

  api:
    <<: *worker
    command: [run, api]
    environment:
      <<: *environment
      TICKMOOD_API__HOST: 0.0.0.0
      TICKMOOD_API__TOKEN: ${TICKMOOD_API__TOKEN:?put it in deploy/.env}
    ports:
      - 127.0.0.1:8000:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/ready')"]
      start_period: 60s

volumes:
  catalog:
  kafka:
  tables:

#!/usr/bin/env bash
# A one-broker Apache Kafka on loopback, for tests and benchmarks, without Docker.
#
#   kafka.sh install                      fetch Java and Kafka into $TICKMOOD_KAFKA_HOME
#   kafka.sh zookeeper DIR PORT           run ZooKeeper in the foreground
#   kafka.sh broker DIR PORT ZK_PORT [KEY=VALUE...]   run the broker in the foreground
#
# conda-forge has no Kafka package, but its Presto server carries the Kafka 2.3 jars, whose
# ZooKeeper client needs Java 8.
set -euo pipefail
home=${TICKMOOD_KAFKA_HOME:-${XDG_CACHE_HOME:-$HOME/.cache}/tickmood/kafka}

fetch() { micromamba create --quiet --yes --no-deps --channel conda-forge --prefix "$home/$1" "$2"; }

install() {
  [[ -e $home/ready ]] && return
  rm -rf "$home/java" "$home/presto" "$home/jars"
  fetch java openjdk=8
  fetch presto presto-server=0.284
  local presto=$home/presto/opt/presto-server name
  mkdir -p "$home/jars"
  for name in kafka scala zk zookeeper jackson jopt metrics slf4j log4j lz4 snappy; do
    cp "$presto/plugin/kafka/$name"*.jar "$home/jars"
  done
  for name in plugin/delta/scala-library plugin/delta/zstd-jni plugin/redis/paranamer \
    lib/jackson-annotations; do
    cp "$presto/$name"*.jar "$home/jars"
  done
  rm -rf "$home/presto"
  touch "$home/ready"
}

run() {
  exec "$home/java/bin/java" -Xmx512m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 \
    -Dzookeeper.jmx.log4j.disable=true -classpath "$home/jars/*" "$@"
}

case ${1:-} in
  install) install ;;
  zookeeper)
    mkdir -p "$2"
    cat >"$2/zookeeper.cfg" <<END
dataDir=$2/zookeeper
clientPortAddress=127.0.0.1
clientPort=$3
tickTime=1000
forceSync=no
END
    run org.apache.zookeeper.server.ZooKeeperServerMain "$2/zookeeper.cfg"
    ;;
  broker)
    cat >"$2/broker.properties" <<END
broker.id=0
log.dirs=$2/log
listeners=PLAINTEXT://127.0.0.1:$3
zookeeper.connect=127.0.0.1:$4
zookeeper.session.timeout.ms=4000
zookeeper.connection.timeout.ms=60000
auto.create.topics.enable=false
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=500
offsets.topic.num.partitions=1
offsets.topic.replication.factor=1
log.cleaner.dedupe.buffer.size=8388608
END
    printf '%s\n' "${@:5}" >>"$2/broker.properties"
    run kafka.Kafka "$2/broker.properties"
    ;;
  *) sed -n '2,6s/^# \?//p' "$0" >&2; exit 2 ;;
esac

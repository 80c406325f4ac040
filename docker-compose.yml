# docker compose run --rm demo        the demo in local mode; the result lands in ./out/demo
# docker compose run --rm test        the tests that need no cluster
# docker compose run --rm yarn-demo   HDFS and YARN beside it, and the demo's job submitted to them
name: affinity

x-affinity: &affinity
  image: affinity:local
  pull_policy: build
  init: true
  build:
    context: .
    dockerfile: conf/docker/Dockerfile

services:
  demo:
    <<: *affinity
    command: [make, demo, OUT=/out/demo]
    volumes: ["./out:/out"]

  test:
    <<: *affinity
    command: [make, test]
    shm_size: 512m

  # The throw-away cluster has no authentication, so it listens only inside its container.
  yarn-demo:
    <<: *affinity
    profiles: [hadoop]
    command: [make, demo-cluster, OUT=/out/yarn-demo]
    volumes: ["./out:/out"]

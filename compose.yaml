# idlease for development and CI, on any machine that has Docker: `docker compose up --wait`.
# docs/development.md shows how your own containers and programs reach it.
name: idlease

services:
  idlease:
    build: .
    image: idlease
    # Name your own sequences at the end.
    command: [idlease, dev, --dir, /var/lib/idlease/dev, --agent-config, /etc/idlease/dev.conf, orders]
    environment:
      IDLEASE_SOCKET_DIR: /var/lib/idlease/dev
      IDLEASE_TOKEN_FILE: /var/lib/idlease/dev/allocator/admin.token
    configs:
      - { source: agent, target: /etc/idlease/dev.conf }
      - { source: password, target: /etc/idlease/dev.password }
    volumes:
      - idlease:/var/lib/idlease
    ports:
      - 127.0.0.1:7479:6379 # The Redis protocol.
      - 127.0.0.1:7480:7480 # HTTP.
    healthcheck:
      test: [CMD, idlease, wait, --timeout, 1s]
      interval: 2s
      retries: 15

configs:
  agent:
    content: |
      resp-listen = 0.0.0.0:6379
      http-listen = 0.0.0.0:7480
      password-file = /etc/idlease/dev.password
  password:
    content: development-only

volumes:
  idlease:

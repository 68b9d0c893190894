# A receiver and three workers, on PostgreSQL and one data folder. See docs/deployment.md.
name: gumline-postgresql

x-shared: &shared
  environment:
    POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it to a new password}
  volumes:
    - ./gumline.toml:/etc/gumline/gumline.toml:ro
    - data:/var/lib/gumline
    - ${BACKUP_DIR:-backups}:/var/backups/gumline
  depends_on:
    postgresql: { condition: service_healthy }

services:
  receiver:
    <<: *shared
    extends: { file: ../services.yaml, service: listener }
    command: [serve, --receive-only]

  worker:
    <<: *shared
    extends: { file: ../services.yaml, service: process }
    command: [worker]
    deploy: { replicas: 3 }

  postgresql: # it publishes no port
    image: postgres:15
    restart: unless-stopped
    security_opt: ["no-new-privileges:true"]
    environment:
      POSTGRES_USER: gumline
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it to a new password}
    volumes:
      - postgresql:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=gumline]
      interval: 5s
      retries: 24

volumes:
  backups:
  data:
  postgresql:

# What the compose files extend.
services:
  process:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    init: true
    restart: unless-stopped
    stop_grace_period: 30s
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  listener:
    extends: process
    ports: # this machine only
      - 127.0.0.1:11112:11112
      - 127.0.0.1:8080:8080
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - | # The certificate is not verified, since it does not name the container's loopback.
          import pathlib, ssl, tomllib, urllib.request
          web = tomllib.loads(pathlib.Path("gumline.toml").read_text("utf-8-sig")).get("web", {})
          url = f"{'https' if 'tls' in web else 'http'}://127.0.0.1:{web.get('port', 8080)}/healthz"
          urllib.request.urlopen(url, timeout=10, context=ssl._create_unverified_context())
      interval: 30s
      timeout: 15s
      start_period: 60s

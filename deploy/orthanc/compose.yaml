# The node, with Orthanc as its PACS and OHIF as the viewer. See docs/deployment.md.
name: gumline-orthanc

services:
  gumline:
    extends: { file: ../services.yaml, service: listener }
    volumes:
      - ./gumline.toml:/etc/gumline/gumline.toml:ro
      - data:/var/lib/gumline
      - ${BACKUP_DIR:-backups}:/var/backups/gumline
    depends_on: [orthanc]

  orthanc: # its OHIF plugin serves the viewer at /ohif/, behind Orthanc's login
    image: orthancteam/orthanc:25.12.3
    restart: unless-stopped
    security_opt: ["no-new-privileges:true"]
    ports: ["127.0.0.1:8042:8042"]
    networks:
      default: { ipv4_address: 172.29.71.42 } # as gumline.toml binds its title
    environment:
      TCP_NODELAY: "1"
      DICOM_WEB_PLUGIN_ENABLED: "true"
      OHIF_PLUGIN_ENABLED: "true"
      ORTHANC__OHIF__DATA_SOURCE: dicom-web
      ORTHANC__DICOM_AET: PACS
      ORTHANC__DICOM_ALWAYS_ALLOW_STORE: "false"
      ORTHANC__DICOM_MODALITIES: '{"gumline": ["GUMLINE", "gumline", 11112]}'
      ORTHANC__AUTHENTICATION_ENABLED: "true"
      ORTHANC__REGISTERED_USERS: '{"viewer": "${ORTHANC_PASSWORD:?set it to a new password}"}'
    volumes:
      - orthanc:/var/lib/orthanc/db

networks:
  default:
    ipam:
      config: [{ subnet: 172.29.71.0/24, ip_range: 172.29.71.128/25 }]

volumes:
  backups:
  data:
  orthanc:

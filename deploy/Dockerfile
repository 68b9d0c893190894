# From the repository's root: docker build --file deploy/Dockerfile --tag gumline .
FROM python:3.11-slim-bookworm AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY pipelines pipelines
COPY dicom_io dicom_io
COPY node node
RUN python -m venv /opt/gumline \
    && /opt/gumline/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM python:3.11-slim-bookworm
RUN apt-get update && apt-get install --yes --no-install-recommends tzdata && rm -r /var/lib/apt/lists
RUN useradd --uid 10001 --user-group --no-create-home --shell /usr/sbin/nologin gumline \
    && install --directory --owner gumline --group gumline --mode 700 /var/lib/gumline /var/backups/gumline
COPY --from=build /opt/gumline /opt/gumline
# HOME is where the font cache goes, so that the root file system can be read-only.
ENV PATH=/opt/gumline/bin:$PATH HOME=/tmp
USER 10001:10001
# Commands find gumline.toml in the working folder.
WORKDIR /etc/gumline
VOLUME /var/lib/gumline
EXPOSE 11112 8080
ENTRYPOINT ["gumline"]
CMD ["serve"]

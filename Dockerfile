# The server and the nightly job. See docs/deploying.md.
FROM python:3.12-slim

# For a GPU: --build-arg EXTRAS=serve,cuda12
ARG EXTRAS=serve
COPY . /src
RUN pip install --no-cache-dir "/src[$EXTRAS]" \
    && useradd --uid 1000 --create-home jaxnor \
    && install -d -o jaxnor /data

# Runs, features and the backbone all live in the volume.
ENV JAXNOR_CACHE=/data/cache HF_HOME=/data/cache/hub GLIBC_TUNABLES=glibc.malloc.hugetlb=1
USER jaxnor
WORKDIR /data
VOLUME /data
EXPOSE 8000

ENTRYPOINT ["jaxnor"]
# It starts only with JAXNOR_TOKEN set, or with --public added.
CMD ["serve", "--workdir", "runs/shop", "--host", "0.0.0.0"]

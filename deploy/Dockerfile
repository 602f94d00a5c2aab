# From the repository's root: docker build -f deploy/Dockerfile -t mailhold .

FROM python:3.11-slim-bookworm AS build
WORKDIR /src
RUN python -m venv /opt/mailhold
COPY requirements/run.txt requirements/
RUN /opt/mailhold/bin/pip install --no-cache-dir -r requirements/run.txt
COPY pyproject.toml README.md LICENSE ./
COPY gateway gateway
RUN /opt/mailhold/bin/pip install --no-cache-dir -c requirements/run.txt ".[all]"

FROM python:3.11-slim-bookworm
RUN useradd --uid 8760 --user-group --home-dir /var/lib/mailhold --shell /usr/sbin/nologin mailhold \
 && install -d -o mailhold -g mailhold -m 0700 /var/lib/mailhold
COPY --from=build /opt/mailhold /opt/mailhold
ENV PATH=/opt/mailhold/bin:$PATH MAILHOLD_HOME=/var/lib/mailhold
USER 8760:8760
WORKDIR /var/lib/mailhold
VOLUME /var/lib/mailhold
ENTRYPOINT ["mailhold"]
CMD ["run"]

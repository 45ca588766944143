# One image for every service. On x86-64, torch's wheels bring CUDA, so it also serves GPU nodes.
#   docker build -f deploy/Dockerfile -t yesbox .
FROM python:3.11-slim AS build
RUN python -m venv /opt/yesbox
WORKDIR /source
# The dependencies take gigabytes, and so get a layer that a change of the code leaves alone.
COPY pyproject.toml .
RUN python -c "import tomllib; print(*tomllib.load(open('pyproject.toml', 'rb'))['project']['dependencies'], sep='\n')" >requirements.txt \
    && /opt/yesbox/bin/pip install --no-cache-dir -r requirements.txt
COPY README.md .
COPY client client
COPY services services
RUN /opt/yesbox/bin/pip install --no-cache-dir --no-deps .

FROM python:3.11-slim
COPY --from=build /opt/yesbox /opt/yesbox
RUN useradd --uid 10001 --user-group --home-dir /cache --no-create-home yesbox \
    && install -d -o yesbox -g yesbox /cache
ENV PATH=/opt/yesbox/bin:$PATH \
    XDG_CACHE_HOME=/cache \
    PYTHONUNBUFFERED=1
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
WORKDIR /tmp
ENTRYPOINT ["yesbox"]
CMD ["--help"]

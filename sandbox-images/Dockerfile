# The image in which agents and repository code run: `docker build sandbox-images`.
#
# Behind a company mirror or CA, add a `host/` folder beside this file; install.sh
# lists what it may hold. Outrider fills it from the host's own settings.
ARG BASE=debian:12-slim

FROM ${BASE} AS build
# Lets Outrider find and delete this stage, which may hold mirror credentials.
ARG BUILDER=manual
LABEL outrider.scaffolding=${BUILDER}
USER root
# The wildcard makes `host/` optional.
COPY install.sh requirements.txt outrider-helper host* /build/
RUN sh /build/install.sh && rm -r /build

# Copying the result leaves behind the layer with the host's settings.
FROM scratch
COPY --from=build / /
# USER names the account for programs that find no passwd entry for the uid.
ENV PATH=/usr/local/bin:/usr/bin:/bin HOME=/home/agent USER=agent SHELL=/bin/bash LANG=C.UTF-8

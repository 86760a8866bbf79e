# Untested: no test builds this image. From the repository's root:
#   docker build -f examples/team/Dockerfile -t acs-guardian .
FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN scripts/build-release /out

# The program is static.
FROM scratch
COPY --from=build /out/acs /acs
USER 65532:65532
ENV HOME=/nonexistent
EXPOSE 8787
ENTRYPOINT ["/acs", "guardian", "serve"]
CMD ["--config", "/etc/acs-guardian/guardian.toml"]

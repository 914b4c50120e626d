FROM rust:1.100-bookworm AS build
WORKDIR /source
COPY source .
RUN cargo build --release --locked --package phishcheck-cli

FROM debian:bookworm-slim
COPY --from=build /source/target/release/phishcheck /usr/local/bin/phishcheck
COPY model /model
# The Hub runs every Space as this user.
USER 1000
EXPOSE 7860
CMD ["phishcheck", "serve", "--listen", "0.0.0.0:7860", "--public", "--model", "/model"]

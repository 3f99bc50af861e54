# Only what the README asks for, and a user. devcontainer.json installs the rest, for this host's processor.
FROM debian:bookworm
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates git less make openssh-client python3 sudo
RUN useradd --create-home --shell /bin/bash metrix && echo 'metrix ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/metrix

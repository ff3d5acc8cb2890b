# The sandbox image: one Lean toolchain and the system libraries that it links to. No shell.
#
# `leanref setup` builds it, and supplies `root/` from the toolchain that bubblewrap would use. So
# both back ends run the same files, any toolchain will do, and nothing has to be pulled.
ARG BASE=scratch
FROM ${BASE}
COPY root/ /
USER 65534:65534

# The agents' image for Lean tasks in Harbor, and the base of the verifiers'. `leanref harbor-image` gathers its files.
ARG BASE
FROM ${BASE}

COPY lean /opt/toolchain
ARG PACKAGES
COPY packages ${PACKAGES}

COPY requirements.txt /opt/
RUN python3 -m venv /opt/python && /opt/python/bin/pip install --quiet --no-cache-dir --requirement /opt/requirements.txt

COPY leanref /opt/source/leanref
ENV LEANREF_LEAN=/opt/toolchain LEANREF_CACHE=/opt/cache LEANREF_SANDBOX=bubblewrap
ARG TOOLCHAIN
RUN echo /opt/source >"$(/opt/python/bin/python -c 'import site; print(site.getsitepackages()[0])')/leanref.pth" \
 && printf '#!/bin/sh\nexec /opt/python/bin/python -I -m leanref "$@"\n' >/usr/local/bin/leanref \
 && chmod +x /usr/local/bin/leanref \
 && ln -s /opt/toolchain/bin/lean /opt/toolchain/bin/lake /usr/local/bin/ \
 && /opt/python/bin/python -m compileall -q /opt/source \
 && /opt/python/bin/python -c 'import sys, leanref.workflows.harbor as harbor; harbor.prepare_inside(sys.argv[1])' "${TOOLCHAIN}" \
 && rm -rf /opt/cache/index

COPY environments /opt/cache/environments
COPY collect.py /opt/
ARG CONTENT
ARG LAKEFILE_SCRATCH
RUN ln -s ${PACKAGES} /opt/cache/environments/${CONTENT} \
 && echo 'example : True := trivial' >/opt/Ready.lean \
 && mkdir -p -m 1777 ${LAKEFILE_SCRATCH} \
 && mkdir /handoff
COPY app /app
ENV LEANREF_ENVIRONMENT=tasks
WORKDIR /app

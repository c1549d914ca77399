# Any Debian bookworm or later will do as the base.
ARG BASE_IMAGE=node:22-bookworm-slim
FROM ${BASE_IMAGE}

RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        ca-certificates curl git procps python3 python3-venv ripgrep \
    && rm -rf /var/lib/apt/lists/*

# For a base without Node 20. Bookworm's is 18, so it comes from Debian's next release. The source
# stays, at a low priority, since packages that are added later may need that release's C library.
RUN node -e 'process.exit(parseInt(process.versions.node) < 20 ? 1 : 0)' 2>/dev/null || { \
        mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' 'Release: bookworm' | head -n 1) \
        && echo "deb $mirror trixie main" > /etc/apt/sources.list.d/node.list \
        && printf 'Package: *\nPin: release n=trixie\nPin-Priority: 100\n' > /etc/apt/preferences.d/node \
        && apt-get update \
        && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends -t trixie nodejs npm \
        && rm -rf /var/lib/apt/lists/*; }

# Off PATH, so that a task's `python3` and `pip` are not ours.
COPY requirements.txt /opt/rerunner/
RUN python3 -m venv /opt/rerunner \
    && /opt/rerunner/bin/pip install --no-cache-dir --requirement /opt/rerunner/requirements.txt

# Agents' names, separated by spaces; one that is not on npm is left out. A version may be given for one agent.
ARG AGENTS=all
ARG AGENT_VERSION=
COPY . /usr/src/rerunner
# safe.directory is in the system's config, which also reaches workers that inherit no variables.
RUN /opt/rerunner/bin/pip install --no-cache-dir --no-deps /usr/src/rerunner \
    && install -m 755 /usr/src/rerunner/entrypoint.py /usr/local/bin/rerunner \
    && git config --system --add safe.directory '*' \
    && AGENTS=$(/opt/rerunner/bin/python -Ic \
        'import sys; from rerunner.agents.install import installable; print(*installable(sys.argv[1:]))' \
        $AGENTS) \
    && if [ -n "$AGENTS" ]; then \
        rerunner install --dir /opt/agents $(printf -- '--agent=%s ' $AGENTS) \
            ${AGENT_VERSION:+--version="$AGENT_VERSION"}; fi \
    && rm -rf /root/.npm

ENV PATH=/opt/agents/node_modules/.bin:$PATH LANG=C.UTF-8 RERUNNER_IN_IMAGE=1
# No USER: as root, Rerunner gives each run an unprivileged user of its own.
ENTRYPOINT ["/usr/local/bin/rerunner"]
CMD ["ci"]

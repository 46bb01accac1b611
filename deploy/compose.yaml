# FUMEHOOD_RUN_KEY=$(openssl rand -hex 24) docker compose --file deploy/compose.yaml up --build
name: fumehood

services:
  fumehood:
    build: ..
    image: fumehood
    restart: unless-stopped
    # Longer than the 20 s that runs get to finish.
    stop_grace_period: 30s
    environment:
      # It can run code, and can neither approve nor administer.
      FUMEHOOD_RUN_KEY: ${FUMEHOOD_RUN_KEY:?set it to a secret of 16 characters or more}
    # Other containers on the network reach it as fumehood:7878. Remove the address to publish it widely.
    ports:
      - 127.0.0.1:7878:7878
    volumes:
      - data:/var/lib/fumehood
      - packages:/var/cache/fumehood/packages

    # Sandboxes are made of user namespaces, which need neither root nor a capability.
    user: "10001:10001"
    cap_drop:
      - ALL
    read_only: true
    tmpfs:
      - /tmp
    security_opt:
      - no-new-privileges=true
      # The default profile refuses the calls that make namespaces and mount inside them.
      - seccomp=./seccomp.json
      # The default AppArmor profile refuses every mount, even in such a namespace.
      # On Ubuntu 24.04, load apparmor/fumehood on the host and set this to fumehood-container.
      - apparmor=${FUMEHOOD_APPARMOR_PROFILE:-unconfined}
      # The kernel gives a sandbox a /proc of its own only if the container's is not masked.
      # What this uncovers belongs to root, which nothing here is.
      - systempaths=unconfined

    # A container cannot make cgroups, so each sandbox's limits are held by polling. These bound them all.
    mem_limit: 8g
    pids_limit: 8192
    ulimits:
      nofile: 65536

volumes:
  data:
  packages:

"""Which options of each installer take a value. The same letter can differ between them."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Those of pip 26.3's install, uninstall, list, show and freeze, and one that older ones have.
PIP = _words("""
    -C -c -e -f -i -r -t --abi --all-releases --build-constraint --cache-dir --cert --client-cert
    --config-settings --constraint --default-timeout --editable --exclude --exists-action
    --extra-index-url --find-links --format --global-option --group --implementation --index-url
    --keyring-provider --local-log --log --log-file --no-binary --only-binary --only-final --path
    --platform --prefix --progress-bar --proxy --pypi-url --python --python-version
    --refresh-package --report --requirement --requirements-from-script --resume-retries --retries
    --root --root-user-action --source --source-dir --source-directory --src --target --timeout
    --trusted-host --upgrade-strategy --uploaded-prior-to --use-deprecated --use-feature
""")
# The start of an option stands for it, but these are whole options, which take no value.
FLAGS_THAT_START_OTHERS = _words("""
    --all --local --no-build --no-build-isolation --no-editable --no-sources --pre --preview
    --refresh --reinstall --shortcuts --upgrade
""")
# Outside `install`, these have no value.
INSTALL_ONLY = _words("-e -f --editable")

# Those of uv 0.14's `pip` commands, with their aliases.
UV = _words("""
    -C -P -b -c -e -f -i -p -r -t --allow-insecure-host --build-constraint --build-constraints
    --cache-dir --cert --color --config-file --config-setting --config-settings
    --config-settings-package --constraint --constraints --default-index --directory --editable
    --exclude --exclude-newer --exclude-newer-package --excludes --extra --extra-index-url
    --find-links --fork-strategy --format --group --index --index-strategy --index-url
    --keyring-provider --link-mode --no-binary --no-build-isolation-package --no-editable-package
    --no-sources-package --only-binary --output-format --override --overrides --path --prefix
    --prerelease --prerelease-package --preview-features --project --python
    --python-platform --python-preference --python-version --refresh-package --reinstall-package
    --requirement --requirements --resolution --target --tls-ca-store --torch-backend
    --trusted-host --upgrade-group --upgrade-package --variants-target
""")

# Those of conda's install and list.
CONDA = _words("""
    -c -n -p --channel --console --experimental --fields --file --name --platform --prefix
    --repodata-fn --revision --shortcuts-only --solver --subdir
""")

# Those of npm 11, whose commands all take the same.
NPM = _words("""
    -C -L -c -m -w --_auth --access --allow-directory --allow-file --allow-git --allow-remote
    --allow-scripts --also --audit-level --auth-type --before --ca --cache --cache-max --cache-min
    --cafile --call --cert --cidr --cpu --depth --diff --diff-dst-prefix --diff-src-prefix
    --diff-unified --editor --enjoy-by --expect-result-count --expires --fetch-retries
    --fetch-retry-factor --fetch-retry-maxtimeout --fetch-retry-mintimeout --fetch-timeout --git
    --globalconfig --heading --https-proxy --include --init-author-email --init-author-name
    --init-author-url --init-license --init-module --init-type --init-version --init.author.email
    --init.author.name --init.author.url --init.license --init.module --init.version
    --install-strategy --key --libc --local-address --location --lockfile-version --loglevel
    --logs-dir --logs-max --maxsockets --message --min-release-age --min-release-age-exclude --name
    --node-gyp --node-options --noproxy --omit --only --orgs --orgs-permission --os --otp
    --pack-destination --package --packages --packages-and-scopes-permission --password --prefix
    --preid --provenance-file --proxy --reg --registry --replace-registry-host --save-prefix
    --sbom-format --sbom-type --scope --scopes --script-shell --searchexclude --searchlimit
    --searchopts --searchstaleness --shell --tag --tag-version-prefix --token-description --umask
    --user-agent --userconfig --viewer --which --workspace
""")

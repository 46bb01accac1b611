setting-out-of-range = { $name } is { $value }, but must be from { $lowest } to { $highest }
setting-too-low = { $name } is { $value }, but must be at least { $lowest }
setting-above-maximum = { $name } is above max_{ $name }. Raise that too
setting-mount-name = { QUOTE($name) } cannot name a folder in the workspace. Use up to 64 letters, digits, `-` and `_`, other than input and output
setting-mount-source = the source of the mount { QUOTE($name) } must be an absolute path
setting-in-profile = in profile { QUOTE($name) }: { $error }
setting-nothing-asks = with approvals.each_call off, nothing would ask about tools. Set approvals.runs, or list what may pass in approvals.automatic_tools
setting-irreversible = an irreversible tool is never approved automatically. Take it out of approvals.automatic_risks
setting-in-code = code.{ $language }.{ $problem }
setting-folder = code.{ $kind }_paths has { QUOTE($folder) }. Use an absolute path in the sandbox, such as /workspace/output
setting-readable-paths = code.readable_paths has no effect while writable_paths holds "/". Replace that too
setting-code-size = code.max_kib is { $max_kib }, but must be from 1 to { $highest }
setting-entry = { QUOTE($entry) }. { $advice }
setting-one-name = Write one name, such as "os.system", with at most one * in each part
setting-dotted-name = List a name with a dot among the attributes
setting-node-prefix = Write { QUOTE($module) }, which covers both spellings
setting-also-blocked = allowed_{ $kind } has { QUOTE($entry) }, which is also blocked. Set blocked_{ $kind } = { "{" } remove = [{ QUOTE($entry) }] { "}" }
setting-name-list = { $side }_{ $kind } has { $problem }
setting-list-change = say whether this list replaces or extends the inherited one: { "{" } replace = [...] { "}" } or { "{" } extend = [...] { "}" }
setting-unknown-word = { $setting } has an { $error }
setting-mapped-range = write { QUOTE($text) } as an IPv4 range
setting-range = { QUOTE($text) } is not a range. Write one such as 10.2.0.0/16, or an address
setting-filter-rules = there may be at most { $max }
setting-in-filter = in the network rules, { $why }
setting-filter-rule = a rule has a target of at most { $bytes } bytes, and at most { $ports } ports
setting-domain = { QUOTE($text) } is not a domain. Write example.com, *.example.com, * or an address, with no scheme, port or path
setting-url-query = it may not hold a query or a fragment
setting-url-credentials = it may not hold a user or password. Give those in a variable or a file
setting-url = it must be a URL that starts with http:// or https://
setting-in-network = network.{ $setting }: { $why }
setting-path-prefix = { QUOTE($text) } is not the start of a path. Write one such as /v1/, with no wildcard
setting-address = { QUOTE($text) } is not an IP address
setting-absolute-path = it must be an absolute path
setting-host-name = { QUOTE($name) } is not a host's name
setting-method = { QUOTE($text) } is not a method. Write one such as GET
setting-port = { $text } is not a port. Use 1 to 65535
setting-empty-list = list at least one
setting-secret-host = a rule with a secret must name one host, with no wildcard
setting-rule-name = { QUOTE($name) } cannot name a rule. Use letters, digits, `-` and `_`
setting-secret-prefix = the prefix must be printable ASCII
setting-secret-header = that header cannot carry a secret. Name one such as X-Api-Key
setting-no-source = set `variable` or `file` to where the server keeps it
setting-same-header = { $name }: { $other } has the same header
setting-secret-file = the file must be an absolute path
setting-variable-name = give the variable's name, in letters, digits and `_`
setting-two-sources = give a variable or a file, not both
setting-plain-target = the target is plain HTTP. Use https, or set allow_plain_http on each secret
setting-service-url = it is the sandbox's address for the service, such as http://localhost:8000/api/. Give the real one as `target`
setting-package-address = packages.{ $setting } must be an address that starts with https:// or http://
setting-in-packages = in packages.{ $manager }, { $reason }
setting-unpinned = the package mode "pinned" needs an exact version for { $entry }. Give one, or replace packages.{ $manager }.allowed
setting-download-host = { QUOTE($host) } in packages.download_hosts must be HOST or HOST:PORT
setting-no-mirror = the package mode "mirror" needs packages.pip.index, packages.pip.wheel_dir or packages.npm.registry
setting-wheel-dir = packages.pip.wheel_dir must be an absolute path
setting-mount-writes = a writable mount contradicts files.writable. Make it read-only, or set files.writable = "workspace"
setting-session-writes = a session needs a writable workspace. Set sessions.enabled = false, or files.writable = "workspace"
setting-bash-processes = bash needs new processes. Leave it out of languages, or set kernel.new_processes = true
setting-gvisor-native-code = gVisor cannot enforce kernel.native_code = false. Set it to true, or set isolation = "namespaces"
setting-native-code = only Python runs without native code of its own. Set languages = ["python"], or kernel.native_code = true
setting-env = a name in env cannot be empty or hold "=", and neither part can hold NUL
setting-default-template = templates must begin with the name of the one to use by default
setting-no-languages = languages is empty. Name at least one
setting-unknown-parent = extends names { QUOTE($name) }, which is not a profile
setting-built-in-extends = a built-in profile cannot extend another. Give yours a name of its own
setting-circle = extends goes round in a circle: { $heirs } → { $name }
setting-weak-key = { $name } ({ $variable }) must be at least { $min } ASCII characters, without spaces
setting-at-most = { $name } may be at most { $max }
setting-unknown = unknown setting { $keys }. See docs/configuration.md for the names
setting-no-cache-dir = set cache_dir or FUMEHOOD_CACHE_DIR
setting-no-data-dir = set data_dir or FUMEHOOD_DATA_DIR
setting-public-url = public_url must start with http:// or https://
setting-same-keys = run_key and admin_key must differ
setting-ignored = warning: { $name } is not a setting, and is ignored
setting-not-utf8 = { $name } is not valid UTF-8
setting-mount-unusable = the source of profiles.{ $profile }.mounts.{ $name } cannot be used: { $problem }
setting-overlaps-data = it overlaps the data folder
setting-not-a-folder = it is not a folder
setting-duration = a length of time must be from zero to a hundred years
setting-save-interval = replica.save_seconds must be at least 1
setting-lease = replica.lease_seconds must be from 2 to 600
setting-bucket-keys = set both storage.s3.access_key_id and storage.s3.secret_access_key, or neither
setting-database-alone = with PostgreSQL, files go in a bucket that every replica reaches. Set storage.s3.bucket too
setting-database-url = storage.database_url must start with postgres://. Leave it out to use SQLite
setting-bucket-alone = storage.s3 goes with PostgreSQL. Set storage.database_url too
setting-shared-key = replicas encrypt stored secrets under one key. Set storage.encryption_key to the same on each; `openssl rand -hex 32` makes one
setting-encryption-key = storage.encryption_key must be at least 32 ASCII characters, without spaces. `openssl rand -hex 32` makes one

run-contract-unusable = output_contract is not usable: { $reason }
run-language-refused = the profile { QUOTE($profile) } does not run { $language }. It runs { $allowed }
run-template-refused = the profile { QUOTE($profile) } does not use that template. It uses { $allowed }
run-inputs-refused = the profile { QUOTE($profile) } does not take input files. Put the data in the code, or use another profile
run-unknown-profile = there is no profile named { QUOTE($name) }. Use one of: { $known }
run-disk-limit = The run reached its disk limit of { $mib } MiB. Write less, or delete files that are no longer needed.
run-workspace-limit = The workspace reached its limit of { $mib } MiB. Delete files that are no longer needed.
run-open-file-limit = The run reached its limit of { $max } open files. Close each file after use.
run-process-limit = The run reached its limit of { $max } processes and threads. Start fewer at once.
run-cpu-limit = The run passed its CPU time limit of { $seconds } s. Do less work.
run-out-of-memory = The run passed its memory limit of { $mib } MiB. Work in smaller pieces, or ask for more memory.
run-timeout = The run passed its time limit of { $seconds } s. Do less work, or ask for a longer timeout.
run-left-out = { $path } was left out: { $reason }.
run-interrupted = The server stopped before the run ended. Run it again.
run-contract-total = the output contract allows at most { $most } bytes in all
run-files-too-large = a run's files may total at most { $mib } MiB
run-too-many-files = a run returns at most { $max } files
run-file-too-large = it is larger than the limit of { $mib } MiB for one file
run-outside-contract = it is outside the output contract
run-contract-blocks = the output contract blocks its extension
run-extension-unlisted = the profile returns only these extensions: { $allowed }
run-extension-blocked = the profile blocks its extension
run-no-shell = this profile allows no shell command (code.allow_shell). Run code instead
run-contract-schemas = schemas holds at most { $max } schemas, of 64 KiB each
run-contract-lists = each list holds at most { $max } entries, of 1 to { $bytes } bytes
run-limit-lowered = { $name } was lowered from { $value } to the profile's maximum of { $maximum }.
run-finding = Line { $line } ({ $rule }): { $finding } { $fix }
run-more-findings = There are { $more } more findings.
run-code-refused = The profile { QUOTE($profile) } refuses this code.
run-env-entry = env has an invalid entry { QUOTE($name) }: a name cannot be empty or hold "=", and neither part can hold NUL
run-env-size = env is larger than the limit of 64 KiB. Upload data as a file instead
run-env-count = env may hold at most { $max } variables
run-list-entry = each entry of { $field } must be 1 to { $max } bytes long, without NUL
run-list-length = { $field } may hold at most { $max } entries
run-code-size = code is larger than the limit of 5 MiB. Upload data as a file instead
run-review-busy = too much code is waiting for review
run-bad-schema = output_contract has an unusable schema for { $path }: { $problem }
run-required-refused = output_contract requires { $path }, but { $reason }
run-queue-full = { $scope } has too many runs waiting
run-held-elsewhere = another Fumehood process is executing this run. Cancel it there
run-erased = the run was erased
run-call-not-awaited = the run does not await that call. It was answered already, or its time ran out
run-missing = there is no run { QUOTE($id) }. It may have expired, or belong to another user
run-user-answers = only the application answers a tool call, and this sign-in is bound to one user. Use a key
run-needs-events = the calls of a function that you serve arrive as events. Set stream or background
run-context-outside = context applies only to a run in a session
run-fixed-by-session = { $field } is fixed by the session. Give it when you create one
run-not-started = The run did not start: { $reason }.
run-internal = Fumehood could not finish the run: { $error }.
run-cancelled = The run was cancelled.
run-queue-timeout = The run waited { $seconds } s without getting a turn. Try again later.
run-variables = variables must be an object
run-not-started-sentences = The run did not start: { $error }
run-broke-protocol = The code wrote to the sandbox's control socket. Use only descriptors that the code opened.
run-no-result = The process ended without a result.
run-killed =
    The process was killed by { $signal ->
        [4] SIGILL (an illegal instruction)
        [6] SIGABRT (an abort)
        [7] SIGBUS (a bad memory access)
        [8] SIGFPE (an arithmetic fault)
        [9] SIGKILL
        [11] SIGSEGV (a segmentation fault)
        [15] SIGTERM
        [31] SIGSYS (a forbidden system call)
       *[other] signal { $signal }
    }.
run-exited = The process exited with code { $code }.

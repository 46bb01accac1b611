"""The bash side of a shell context: a loop that runs what it is sent, and reports.

A request is a length on a line, then that many bytes of bash. A reply is a run of fields, each
ended by NUL: a kind, any data, and END. `ready` names its request, so a late one ends no other.

Bash cannot be kept from exiting (`exit`, `set -e`, `${missing?}`), so its exit trap sends its
state, from which the next bash starts.
"""

import string

CHANNEL = 15
PREFIX = "__fumehood"
END = f"{PREFIX}_end"

# On one line, so that bash counts the lines of a cell from 1.
LOOP = (
    'eval "$1"; shift; '
    "while { __fumehood_status=$?; builtin trap - ERR DEBUG RETURN; builtin set +euvx; } "
    '2>/dev/null; __fumehood_next; do builtin eval "$__fumehood_request"; done'
)

# Lists variables without a subshell, which the process limit could refuse.
_NAMES = " ".join(f'"${{!{letter}@}}"' for letter in string.ascii_letters + "_")

FUNCTIONS = rf"""
__fumehood_send() {{ builtin printf '%s\0' "$@" >&{CHANNEL}; }}
__fumehood_return() {{ builtin return "$1"; }}

__fumehood_next() {{
    __fumehood_run_cleanup
    builtin trap '' INT
    __fumehood_send ready "$__fumehood_status" "${{__fumehood_id-}}" {END}
    builtin local LC_ALL=C IFS= TMOUT=0 __fumehood_length
    builtin read -r -u {CHANNEL} __fumehood_length &&
        builtin read -r -u {CHANNEL} -N "$__fumehood_length" __fumehood_request
}}

__fumehood_run_cleanup() {{
    builtin local "__fumehood_action=${{__fumehood_cleanup-}}"
    __fumehood_cleanup=
    __fumehood_return "$__fumehood_status"
    builtin eval "$__fumehood_action"
}}

__fumehood_is_ours() {{
    case $1 in
        __fumehood* | BASH | BASH_* | BASHOPTS | BASHPID | COMP_WORDBREAKS | DIRSTACK | \
        EPOCHREALTIME | EPOCHSECONDS | EUID | FUNCNAME | GROUPS | HISTCMD | LINENO | PIPESTATUS | \
        PPID | RANDOM | SECONDS | SHELLOPTS | SRANDOM | UID | _) builtin return 0 ;;
    esac
    builtin return 1
}}

__fumehood_list() {{
    builtin local __fumehood_name __fumehood_kind
    for __fumehood_name in {_NAMES}; do
        __fumehood_is_ours "$__fumehood_name" && builtin continue
        if [[ -R $__fumehood_name ]]; then
            __fumehood_send "$__fumehood_name" n 1
        else
            builtin eval "__fumehood_send $__fumehood_name \
                \"\${{$__fumehood_name@a}}\" \"\${{#$__fumehood_name[@]}}\""
        fi
    done
    builtin declare -F >&{CHANNEL}
    __fumehood_send ''
}}

__fumehood_save() {{
    builtin local __fumehood_name
    __fumehood_send saved
    builtin shopt -p
    builtin set +o
    builtin umask -p
    builtin alias -p
    __fumehood_send ''
    builtin declare -f
    __fumehood_send ''
    builtin declare -A
    __fumehood_send ''
    builtin pwd
    __fumehood_send ''
    # An exit inside a function leaves its locals over the globals. Unsetting peels them off,
    # so the last declaration sent for a name is the global one.
    builtin shopt -u localvar_unset
    for __fumehood_name in {_NAMES}; do
        __fumehood_is_ours "$__fumehood_name" && builtin continue
        builtin declare -g "$__fumehood_name"
        while builtin declare -p "$__fumehood_name"; do
            __fumehood_send ''
            if [[ -R $__fumehood_name ]]; then
                builtin unset -n "$__fumehood_name"
            else
                builtin unset -v "$__fumehood_name"
            fi || builtin break
        done
    done
    __fumehood_send {END}
}}

__fumehood_on_exit='{{
    __fumehood_status=$?
    builtin trap "" INT
    builtin trap - ERR DEBUG RETURN
    builtin set +euvx
}} 2>/dev/null
__fumehood_run_cleanup
__fumehood_save >&{CHANNEL} 2>/dev/null'
builtin trap "$__fumehood_on_exit" EXIT
"""

# Keeps the code's exit trap from replacing ours, and runs it when the cell ends instead.
SHARE_EXIT_TRAP = r"""
trap() {
    builtin trap "$@" || builtin return
    [[ $BASHPID == "$$" ]] || builtin return 0
    builtin eval "builtin set -- $(builtin trap -p EXIT)"
    [[ ${3-} == "$__fumehood_on_exit" ]] || __fumehood_cleanup=${3-}
    builtin trap "$__fumehood_on_exit" EXIT
}
"""

#compdef dprox
@NOTICE@
# Completion of dprox for zsh. Put this file in a folder of fpath.

_dprox_setting() {
    local key=${PREFIX%%=*} expl
    if compset -P 1 '*='; then
        case $key in
            @VALUES@
            *) _message -e values value ;;
        esac
    else
        local -a keys=(
            @KEYS@
        )
        _describe -t keys key keys -S =
    fi
}

_dprox() {
    local curcontext=$curcontext state state_descr line result=1
    local -A opt_args
    local -a commands=(
        @COMMANDS@
    )
    _arguments -C \
        @OPTIONS@
        '1:command:->command' \
        '*::argument:->argument' && result=0

    case $state:$line[1] in
        command:*) _describe -t commands command commands && result=0 ;;
        @ARGUMENTS@
    esac
    return result
}

_dprox "$@"

@NOTICE@
# Completion of dprox for bash 4 or later. Source this file from ~/.bashrc.

# The helpers share _dprox's variables: `current` is the word so far, and `tail` the part of it that readline replaces.
_dprox_offer() {
    local word kept=$((${#current} - ${#tail}))
    for word; do
        [[ $lead$word == "$current"* ]] && word=$lead$word && COMPREPLY+=("${word:kept}")
    done
}

_dprox_files() {
    compopt -o default 2>/dev/null
}

_dprox_setting() {
    local setting=${current#"$lead"}
    if [[ $setting != *=* ]]; then
        compopt -o nospace 2>/dev/null
        _dprox_offer \
            @KEYS@
        return
    fi
    lead+=${setting%%=*}=
    case ${setting%%=*} in
        @VALUES@
    esac
}

_dprox() {
    local line=${COMP_LINE:0:COMP_POINT} tail=$2 lead='' words=() piece
    COMPREPLY=()

    # Bash splits at each = and : of COMP_WORDBREAKS. Join the pieces that no space separates.
    for piece in "${COMP_WORDS[@]:0:COMP_CWORD+1}"; do
        [[ $line == [[:space:]]* || ${#words[@]} == 0 ]] && words+=('')
        line=${line#"${line%%[![:space:]]*}"}
        words[${#words[@]} - 1]+=${line:0:${#piece}}
        line=${line:${#piece}}
    done

    local count=${#words[@]} command=''
    local current=${words[count - 1]//[\"\']/} previous=${words[count - 2]}
    ((count > 2)) && command=${words[1]}
    if [[ $current == --*=* ]]; then
        previous=${current%%=*}
        lead=$previous=
    fi
    if [[ $previous == *[\<\>] || $current == *[\<\>]* ]]; then
        _dprox_files
        return 0
    fi

    case $command:$previous in
        @OPTION_VALUES@
        *)
            case $command:$current in
                @WORDS@
            esac
            ;;
    esac
    return 0
}

complete -F _dprox dprox

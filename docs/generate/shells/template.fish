@NOTICE@
# Completion of dprox for fish. Put this file in ~/.config/fish/completions/.

# Whether the command is this one; with no argument, whether it is yet to be typed.
function __dprox_in
    set -l words (commandline -opc)
    test "$words[2]" = "$argv[1]"
end

function __dprox_setting
    set -l parts (commandline -ct | string replace -r -- '^(--[^=]*=)?[\'"]?' '' | string split -m 1 -- =)
    if not set -q parts[2]
        printf '%s=\t%s\n' \
            @KEYS@
        return
    end
    switch $parts[1]
        @VALUES@
    end
end

function __dprox_files --argument-names key start
    # A command that fish does not know gets its own file completion, which understands ~.
    for file in (complete -C "__dprox_unknown $start")
        printf '%s=%s\n' $key $file
    end
end

complete -c dprox -f
@RULES@

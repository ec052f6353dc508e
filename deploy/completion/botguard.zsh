#compdef botguardctl botguardd
# Commands and flags come from the programs' --help.

local -a help commands chosen flags
help=(${(f)"$($words[1] --help 2>/dev/null)"})
commands=(${${${(M)help:#  [a-z]*}#  }%% *})
chosen=(${${words[2,CURRENT-1]}:*commands})

if [[ $PREFIX == -* ]]; then
  (($#chosen)) && help+=(${(f)"$($words[1] $chosen[1] --help 2>/dev/null)"})
  flags=(--${^${${${(M)help:#  -*}#*--}%% *}})
  compadd -- $flags
elif (($#commands && !$#chosen)) && [[ $words[CURRENT-1] != --config ]]; then
  compadd -- $commands
else
  _files
fi

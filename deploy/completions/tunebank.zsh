#compdef tunebank
compadd -- ${(f)"$(tunebank --words-after "${(@)words[2,CURRENT-1]}")"}
_files

complete -c tunebank -a '(tunebank --words-after (commandline -opc)[2..])'

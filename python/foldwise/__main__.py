from foldwise._cli import main

main(prog_name="foldwise")

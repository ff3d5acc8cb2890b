from leanref.cli import main

main()

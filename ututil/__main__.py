from ututil.cli import main

main()

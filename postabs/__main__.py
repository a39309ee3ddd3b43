from postabs.cli import main

main()

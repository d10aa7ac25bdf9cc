from gridherd.cli.main import main

main()

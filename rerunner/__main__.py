from rerunner.cli.main import main

raise SystemExit(main())

from depool_stats.cli.main import main

raise SystemExit(main())

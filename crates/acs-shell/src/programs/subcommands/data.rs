//! Subcommands that drop or empty databases, caches, volumes and disks.

use super::Row;

#[rustfmt::skip]
pub(super) const DATABASES: &[Row] = &[
    // Servers' own tools.
    ("dropdb dropuser pg_dropcluster pg_resetwal", ""),
    ("pg_restore", "+-c|--clean !-l|--list|-f|--file"),
    ("mysqladmin mariadb-admin", ".. drop"),
    ("mongorestore mongoimport", "+--drop"),
    ("sqlite-utils", "drop-table"),
    ("influx", "delete"),
    ("influx", "bucket|org delete"),
    ("etcdctl", "del +--prefix|--from-key"),
    ("consul", "kv delete +-recurse|--recurse"),
    ("nodetool", "decommission|clearsnapshot|truncatehints"),
    ("neo4j-admin", "database load +--overwrite-destination"),
    ("cbt", "deletetable|deleteinstance|deleteallrows|deletefamily"),
    ("bq", "rm|truncate"),
    // Queues and streams.
    ("kafka-topics kafka-topics.sh kafka-consumer-groups kafka-consumer-groups.sh", "+--delete"),
    ("kafka-delete-records kafka-delete-records.sh", ""),
    ("rpk", "topic delete"),
    ("rabbitmqctl", "reset|force_reset|purge_queue|delete_queue|delete_vhost"),
    ("rabbitmqadmin", "purge|delete"),
    ("nats", "stream|kv|object rm|del|delete|purge"),
    ("celery", "purge"),
    // Frameworks and migration tools. A test database is there to be emptied.
    ("rails rake", ".. db:drop*|db:reset*|db:purge*|db:truncate_all|db:migrate:reset|db:schema:load|db:structure:load|db:seed:replant !RAILS_ENV=test"),
    ("rails rake", ".. db:migrate +VERSION=0 !RAILS_ENV=test"),
    ("make just task", ".. db-drop|drop-db|db:drop|dropdb !-n"),
    ("hanami", "db drop|reset"),
    ("manage.py django-admin", "flush|reset_db|reset_schema"),
    ("manage.py django-admin", "migrate * zero !--plan"),
    ("alembic", "downgrade base !--sql"),
    ("flask", "db downgrade base"),
    ("artisan sail", ".. migrate:fresh|migrate:reset|migrate:refresh|db:wipe !--env=testing"),
    ("console symfony", ".. doctrine:database:drop|doctrine:schema:drop|d:d:d !--env=test|--dump-sql"),
    ("console symfony", ".. doctrine:fixtures:load !--append|--env=test"),
    ("wp", "db drop|reset|clean"),
    ("wp", "site empty"),
    ("drush", "sql-drop|sql:drop|site-install|site:install"),
    ("prisma", "migrate reset"),
    ("prisma", "db push +--force-reset|--accept-data-loss"),
    ("drizzle-kit", "drop"),
    ("drizzle-kit", "push +--force"),
    ("sequelize sequelize-cli", "db:drop|db:migrate:undo:all|db:seed:undo:all"),
    ("typeorm typeorm-ts-node-commonjs typeorm-ts-node-esm", "schema:drop"),
    ("mikro-orm", "schema:drop|schema:fresh|migration:fresh !--dump"),
    ("knex", "migrate:rollback +--all"),
    ("ace", "migration:fresh|migration:reset|migration:refresh|db:wipe|db:truncate"),
    ("npm pnpm yarn bun", "run db:drop|db:reset|db:wipe"),
    ("pnpm yarn", "db:drop|db:reset|db:wipe"),
    ("mix", ".. ecto.drop|ecto.reset !MIX_ENV=test"),
    ("mix", "ecto.rollback +--all"),
    ("diesel sqlx", "database|db drop|reset"),
    ("cargo", "sqlx database|db drop|reset"),
    ("sea-orm-cli", "migrate fresh|reset|refresh"),
    ("dotnet", "ef database drop"),
    ("dotnet", "ef database update 0"),
    ("dotnet-ef", "database drop"),
    ("flyway", ".. clean"),
    ("liquibase", "dropAll|drop-all"),
    ("mvn mvnw", ".. flyway:clean|liquibase:dropAll"),
    ("gradle gradlew", ".. flywayClean|dropAll"),
    ("migrate", "drop"),
    ("migrate", "down +-all|--all"),
    ("goose", ".. reset"),
    ("airflow", "db reset|clean"),
    ("edgedb gel", "database|branch drop|wipe"),
    ("dbmate", "drop"),
    ("atlas", "schema clean"),
    // Hosted databases.
    ("supabase", "db reset"),
    ("heroku", "pg:reset|pg:backups:delete|pg:backups:restore"),
    ("firebase firebase-tools", "firestore:delete|database:remove|firestore:databases:delete"),
    ("turso", "db|group destroy"),
    ("aws", "sqs purge-queue"),
];

#[rustfmt::skip]
pub(super) const CACHES: &[Row] = &[
    ("memcflush memflush", ""),
    ("heroku", "redis:flush*"),
];

#[rustfmt::skip]
pub(super) const VOLUMES: &[Row] = &[
    ("docker podman nerdctl finch", "volume rm|remove|prune"),
    ("docker podman nerdctl finch", "system prune +--volumes"),
    ("docker podman nerdctl finch", "compose down|rm +-v|--volumes"),
    ("docker-compose podman-compose sail", "down|rm +-v|--volumes"),
    ("podman", "system reset"),
    ("podman", "machine rm|reset"),
    ("supabase", "stop +--no-backup"),
    ("colima limactl multipass orb orbctl", "delete|purge"),
    ("zfs", "destroy|rollback !-n"),
    ("btrfs", "subvolume|sub delete|del"),
    ("lvremove vgremove lvreduce", "!-t|--test"),
    ("ceph", "osd pool delete|rm"),
    ("rbd", "rm|remove"),
    ("tmutil", "delete|deletelocalsnapshots"),
    ("journalctl", "+--vacuum-*"),
    ("restic", "forget|prune !-n"),
    ("borg", "delete|prune !-n"),
    ("hdfs hadoop", "dfs|fs +-rm|-rmr"),
];

#[rustfmt::skip]
pub(super) const DISKS: &[Row] = &[
    ("zpool", "destroy|create|labelclear !-n"),
    ("nvme", "format|sanitize|delete-ns|write-zeroes"),
    ("sedutil-cli", "+--revert*|--initialSetup|--yesIreallywanttoERASE*"),
    ("flashrom", "+-E|-w|--erase|--write"),
    ("dmsetup", "wipe_table|remove_all"),
    ("createinstallmedia", "+--volume"),
    ("startosinstall", "+--eraseinstall"),
    ("asr", "restore +--erase|-erase"),
    ("gpt gpart", "destroy|create|remove|delete"),
];

/// Version control other than Git.
#[rustfmt::skip]
pub(super) const WORK_TREES: &[Row] = &[
    ("hg", "purge|strip !-p|--print"),
    ("hg", "revert +--all|-a|--no-backup|-C"),
    ("hg", "update|up +-C|--clean"),
    ("jj", "abandon|restore"),
    ("svn", "revert"),
    ("gh", "repo sync +--force"),
    ("bfg git-filter-repo", "!--analyze"),
];

# Two jobs load a growing folder through one file log, while backends are killed at random.
use strict;
use warnings;

use Loads;
use PostgreSQL::Test::Utils;
use Test::More;
use Time::HiRes qw(usleep);

my $FILES_A_ROUND = 6;
my $ROUNDS = 8;
my $ROWS_A_FILE = 20_000;

srand($ENV{SEED} // 1);

my $node = new_server('main', 'restart_after_crash = on');
my $folder = PostgreSQL::Test::Utils::tempdir_short();
my $load = "SELECT rows_loaded FROM gpu_csv_load('t', gpu_file('$folder/*.csv'),
	'{\"file_log\": \"log\", \"on_file_error\": \"skip\"}')";

# With no key, nothing but the log keeps a file from being loaded twice.
$node->safe_psql('postgres',
	'CREATE TABLE t (file int, n int); CREATE INDEX ON t (n); CREATE TABLE log OF gpu_file_entry');

# Every fifth file ends in a bad row.
sub add_file
{
	my ($number) = @_;

	append_to_file("$folder/new",
		join('', map { "$number,$_\n" } 1 .. $ROWS_A_FILE) . ($number % 5 == 0 ? "x,y\n" : ''));
	rename "$folder/new", "$folder/$number.csv" or die "rename: $!";
	return;
}

# A job keeps its session after the load, so a kill always finds it.
sub start_job
{
	my $session = $node->background_psql('postgres', on_error_stop => 0);
	my $pid = $session->query_safe('SELECT pg_backend_pid()');

	$session->query_until(qr/begun/, "\\echo begun\n$load;\n");
	return { session => $session, pid => $pid };
}

my $files = 0;

foreach my $round (1 .. $ROUNDS)
{
	add_file(++$files) foreach 1 .. $FILES_A_ROUND;

	# The first kill is sure to come between a file's rows and its entry.
	my $blocker = $round == 1 ? $node->background_psql('postgres') : undef;

	$blocker->query_safe('BEGIN; LOCK log IN SHARE MODE') if $blocker;

	my @jobs = (start_job(), start_job());
	my $log_size = -s $node->logfile;

	$node->poll_query_until('postgres', 'SELECT count(*) > 1 FROM pg_locks WHERE NOT granted')
	  if $blocker;
	usleep(rand 150_000);
	kill 'KILL', $jobs[ rand @jobs ]->{pid} or die "kill: $!";
	$node->wait_for_log(qr/ready to accept connections/, $log_size);
	$_->{run}->kill_kill foreach ((map { $_->{session} } @jobs), $blocker // ());
}
$_->{session}->quit foreach (start_job(), start_job());

my $good = join "\n", map { "$_|$ROWS_A_FILE" } grep { $_ % 5 != 0 } 1 .. $files;

is($node->safe_psql('postgres', 'SELECT file, count(*) FROM t GROUP BY 1 ORDER BY 1'),
	$good, 'each good file is in the table once');
is( $node->safe_psql(
		'postgres', q{
		SELECT substring(file FROM '(\d+)\.csv')::int, rows_loaded FROM log
		WHERE error IS NULL ORDER BY 1}),
	$good,
	'and has one entry');
is( $node->safe_psql('postgres', 'SELECT count(DISTINCT file) FROM log WHERE error IS NOT NULL'),
	int($files / 5), 'each bad file has its error');
is($node->safe_psql('postgres', Loads::amcheck_sql('t')) =~ s/^\n+//r, '', 'the table is sound');

stop_and_verify($node);
done_testing();

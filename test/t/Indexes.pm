# What the TAP tests of indexes share: loads of keys in no order, and checks on what they leave.
package Indexes;

use strict;
use warnings;

use Exporter 'import';
use Loads;
use Test::More;

our @EXPORT = qw(new_index_server create_sql indexes_are_sound begin_session send_query wait_for);

# In its database, load_keys(table, first, last, step) loads a row for each of those keys.
sub new_index_server
{
	my $node = new_server(@_);

	$node->safe_psql(
		'postgres', q{
		CREATE EXTENSION pageinspect;
		CREATE FUNCTION load_keys(target regclass, first int, last int, step int DEFAULT 1)
		RETURNS bigint LANGUAGE sql AS $$
			SELECT rows_loaded FROM gpu_tsv_load(target,
				(SELECT string_agg(i || E'\t' || 'c' || i % 97, E'\n' ORDER BY hashint4(i))
				 FROM generate_series(first, last, step) i))$$;
		CREATE FUNCTION entry_count(index regclass) RETURNS bigint LANGUAGE sql AS $$
			SELECT coalesce(sum(coalesce(cardinality(tids), 1)), 0)
			FROM generate_series(1, pg_relation_size(index) / 8192 - 1) block,
			     bt_page_stats(index::text, block) page, bt_page_items(index::text, block) item
			WHERE type = 'l' AND (itemoffset > 1 OR btpo_next = 0)$$});
	return $node;
}

# A load enters the codes first, and then the keys.
sub create_sql
{
	my ($table) = @_;
	return "CREATE TABLE $table (id int, code text);
		CREATE INDEX ON $table (code); ALTER TABLE $table ADD PRIMARY KEY (id);";
}

# The strictest check that amcheck has, before and after VACUUM.
sub indexes_are_sound
{
	my ($node, $table, $rows, $name) = @_;
	my $check = "SELECT FROM pg_index, bt_index_parent_check(indexrelid, true, true)
		WHERE indrelid = '$table'::regclass;";
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	is( $node->safe_psql(
			'postgres',
			"$check VACUUM $table; $check SET enable_indexonlyscan = off;
			 SELECT count(*), count(DISTINCT id) FROM $table") =~ s/^\n+//r,
		"$rows|$rows",
		$name);
	return;
}

sub begin_session
{
	my ($node, $sql) = @_;
	my $session = $node->background_psql('postgres', on_error_stop => 0);

	$session->query_safe($sql) if defined $sql;
	return $session;
}

# Starts a statement, and does not wait for it to end.
sub send_query
{
	my ($session, $sql) = @_;

	$session->query_until(qr/begun/, "\\echo begun\n$sql;\n");
	return;
}

sub wait_for
{
	my ($node, $event) = @_;

	$node->poll_query_until('postgres',
		"SELECT count(*) > 0 FROM pg_stat_activity WHERE wait_event = '$event'")
	  or die "no session waited for $event";
	return;
}

1;

#!/usr/bin/perl
# device.pl NAME: has the kernel create the character device /dev/NAME, which can be opened and does nothing else.
# It stands in for a generation counter, which Debian 12's QEMU and kernel lack. linux/fuse.h defines the messages.
use strict;
use warnings;

my ($OPEN, $CUSE_INIT, $ENOSYS) = (14, 4096, 38);
my %bodies = (
  $CUSE_INIT => pack("L6 x48", 7, 31, 0, 0, 4096, 4096) . "DEVNAME=$ARGV[0]\0",    # The version, and the largest transfers.
  $OPEN      => pack("x16"),
);

open(my $kernel, "+<", "/dev/cuse") or die "/dev/cuse: $!";
while (sysread($kernel, my $request, 1 << 20)) {
  my ($opcode, $serial) = unpack("x4 L Q", $request);
  my $body = $bodies{$opcode} // "";
  syswrite($kernel, pack("L l Q", 16 + length($body), length($body) ? 0 : -$ENOSYS, $serial) . $body);
}

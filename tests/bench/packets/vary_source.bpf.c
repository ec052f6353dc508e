// SPDX-License-Identifier: MIT OR GPL-2.0-only
// BPF_PROG_TEST_RUN repeats one frame. This gives each repeat the next source from a list, so that
// cache misses count, and then hands over to the program being measured.

#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <linux/ip.h>
#include <linux/ipv6.h>

#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

char LICENSE[] SEC("license") = "Dual MIT/GPL";

__u32 source_count = 0;
__u32 next_source = 0;

// An IPv4 address, or the first half of an IPv6 one, in host order.
struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(max_entries, 1 << 20);
  __type(key, __u32);
  __type(value, __u64);
} sources SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_PROG_ARRAY);
  __uint(max_entries, 1);
  __type(key, __u32);
  __type(value, __u32);
} measured SEC(".maps");

SEC("xdp")
int vary_source(struct xdp_md* packet) {
  struct ethhdr* ethernet = (void*)(long)packet->data;
  struct iphdr* ipv4 = (void*)(ethernet + 1);
  struct ipv6hdr* ipv6 = (void*)(ethernet + 1);
  const __u32 index = next_source < source_count ? next_source : 0;
  const __u64* source = bpf_map_lookup_elem(&sources, &index);
  if (!source || (void*)(ipv6 + 1) > (void*)(long)packet->data_end) return XDP_ABORTED;

  next_source = index + 1;
  if (ethernet->h_proto == bpf_htons(ETH_P_IP)) {
    ipv4->saddr = bpf_htonl(*source);
  } else {
    ipv6->saddr.in6_u.u6_addr32[0] = bpf_htonl(*source >> 32);
    ipv6->saddr.in6_u.u6_addr32[1] = bpf_htonl(*source);
  }
  bpf_tail_call(packet, &measured, 0);
  return XDP_ABORTED;
}

// Shows what the harness itself costs.
SEC("xdp")
int pass_all(void) { return XDP_PASS; }

// Shows what a flood costs before any filter has looked at it.
SEC("xdp")
int drop_all(void) { return XDP_DROP; }

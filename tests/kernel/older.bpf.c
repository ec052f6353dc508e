// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Stands in for an earlier release's program: other code, on the same pinned map.

#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <linux/ip.h>

#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

#include "botguard/maps.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

__u64 dropped = 0;

struct {
  __uint(type, BPF_MAP_TYPE_HASH);
  __uint(max_entries, 1);
  __type(key, struct bg_client_v4);
  __type(value, struct bg_entry_v4);
} deny_v4 SEC(".maps");

SEC("xdp")
int older(struct xdp_md* packet) {
  const struct ethhdr* ethernet = (void*)(long)packet->data;
  const struct iphdr* ip = (const void*)(ethernet + 1);
  if ((const void*)(ip + 1) > (void*)(long)packet->data_end) return XDP_PASS;
  if (ethernet->h_proto != bpf_htons(ETH_P_IP)) return XDP_PASS;

  const __be32 source = ip->saddr;
  if (!bpf_map_lookup_elem(&deny_v4, &source)) return XDP_PASS;
  __sync_fetch_and_add(&dropped, 1);
  return XDP_DROP;
}

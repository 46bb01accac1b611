// What a run can reach, as its approver is shown.

export const sentences = [
  ["{} on port {}, {}", "<0>（端口 {1}），[2]"],
  ["{} on port {}", "<0>（端口 {1}）"],
  ["{} on ports {}, with {} only", "<0>（端口 <1>），仅限 <2>"],
  ["{} on ports {}", "<0>（端口 <1>）"],
];

export const phrases = [
  ["with {} only", "仅限 <0>"],
  ["with the secret {}", "附带凭据 {0}"],
];

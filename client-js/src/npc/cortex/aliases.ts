export interface Alias {
  checkpoint: string;
  /** `owner/repo/file.gguf` on huggingface.co. */
  gguf: string;
  webllm?: string;
}

export const DEFAULT_MODEL = "smollm2-1.7b";

export const ALIASES: ReadonlyMap<string, Alias> = new Map(
  Object.entries({
    "smollm2-135m": {
      checkpoint: "HuggingFaceTB/SmolLM2-135M-Instruct",
      gguf: "unsloth/SmolLM2-135M-Instruct-GGUF/SmolLM2-135M-Instruct-Q8_0.gguf",
      webllm: "SmolLM2-135M-Instruct-q0f16-MLC",
    },
    "smollm2-360m": {
      checkpoint: "HuggingFaceTB/SmolLM2-360M-Instruct",
      gguf: "HuggingFaceTB/SmolLM2-360M-Instruct-GGUF/smollm2-360m-instruct-q8_0.gguf",
      webllm: "SmolLM2-360M-Instruct-q4f16_1-MLC",
    },
    "smollm2-1.7b": {
      checkpoint: "HuggingFaceTB/SmolLM2-1.7B-Instruct",
      gguf: "HuggingFaceTB/SmolLM2-1.7B-Instruct-GGUF/smollm2-1.7b-instruct-q4_k_m.gguf",
      webllm: "SmolLM2-1.7B-Instruct-q4f16_1-MLC",
    },
    "smollm3-3b": {
      checkpoint: "HuggingFaceTB/SmolLM3-3B",
      gguf: "ggml-org/SmolLM3-3B-GGUF/SmolLM3-Q4_K_M.gguf",
    },
  }),
);

export function hubUrl(gguf: string): string {
  return `https://huggingface.co/${gguf.replace(/^([^/]+\/[^/]+)\//, "$1/resolve/main/")}`;
}

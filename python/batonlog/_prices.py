"""What a model's response cost. The adapters need `genai-prices` for this."""

from dataclasses import dataclass

import genai_prices

from ._channel import Fields


@dataclass
class Usage:
    """The tokens of one response. `tokens_in` includes those that were read from a cache, or written to one."""

    model: str | None
    tokens_in: int = 0
    tokens_out: int = 0
    tokens_cached: int = 0
    tokens_cache_written: int = 0
    provider: str | None = None

    @property
    def is_known(self) -> bool:
        """A response that was cut off, or whose provider keeps no count, reports no tokens."""
        return bool(self.tokens_in or self.tokens_out)

    def list_price(self) -> float | None:
        """The published price in dollars, if there is one."""
        usage = genai_prices.Usage(
            input_tokens=self.tokens_in,
            output_tokens=self.tokens_out,
            cache_read_tokens=self.tokens_cached,
            cache_write_tokens=self.tokens_cache_written,
        )
        # A gateway is often named as the provider of a model that only its maker lists.
        for provider in dict.fromkeys([self.provider, None]) if self.model else []:
            try:
                return float(
                    genai_prices.calc_price(usage, self.model or "", provider_id=provider).total_price
                )
            except (LookupError, ValueError):
                continue
        return None

    def charge(self, usd: float | None) -> Fields:
        """The fields of `charge`. With no count of tokens the cost is unknown, whatever the price."""
        tokens = {
            "tokens_in": self.tokens_in,
            "tokens_out": self.tokens_out,
            "tokens_cached": self.tokens_cached,
        }
        is_priced = usd is not None and (self.is_known or usd > 0)
        return {
            "model": self.model or None,
            **tokens,
            "usd": usd if is_priced else None,
            "unpriced": not is_priced,
        }

"""The parts of `telegram_bot.py`."""

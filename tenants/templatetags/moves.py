from django import template

from tenants.moves import wording

register = template.Library()
register.filter(wording.journey)
register.filter(wording.status)
register.filter(wording.obstacle)
register.filter(wording.length)

FROM python:3.13.7-slim-bookworm AS build
RUN python -m venv /opt/freehold
WORKDIR /source
COPY requirements.txt .
RUN /opt/freehold/bin/pip install --no-cache-dir --no-deps --requirement requirements.txt
COPY . .
RUN /opt/freehold/bin/pip install --no-cache-dir --no-deps .

FROM python:3.13.7-slim-bookworm
COPY --from=build /opt/freehold /opt/freehold
# The package that holds the project's settings, wsgi and Celery app.
ARG PROJECT_MODULE=saas
ENV PROJECT_MODULE=$PROJECT_MODULE DJANGO_SETTINGS_MODULE=$PROJECT_MODULE.settings
ENV PATH=/opt/freehold/bin:$PATH PYTHONUNBUFFERED=1
# glibc would keep a heap for each thread, and each would stay as large as it had ever been.
ENV MALLOC_ARENA_MAX=2
RUN useradd --uid 10001 --create-home freehold
USER 10001
WORKDIR /home/freehold
EXPOSE 8000
CMD ["sh", "-c", "exec gunicorn --config python:tenants.web.gunicorn $PROJECT_MODULE.wsgi"]
